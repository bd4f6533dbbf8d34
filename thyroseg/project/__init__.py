"""A pipeline project as a whole: `thyroseg init` and `thyroseg check`. No torch."""
