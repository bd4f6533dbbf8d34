from thyroseg.cli import app

app(prog_name="thyroseg")
