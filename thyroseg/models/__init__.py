"""The networks. Importing this package or its table loads no torch."""
