"""Reports and merchant advice, shared by the command line, the API and the console."""
