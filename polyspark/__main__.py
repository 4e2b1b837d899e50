from polyspark.cli import app

app(prog_name="polyspark")
