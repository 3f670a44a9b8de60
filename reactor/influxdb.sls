#!py
# Python, not Jinja: rendering an event into YAML would turn `12:30` into 750 and drop some text.


def run():
    return {"to InfluxDB": {"runner.cephra.record": [{"args": [{"event": data}]}]}}
