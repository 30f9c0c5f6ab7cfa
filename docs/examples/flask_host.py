"""rocmon inside a Flask application, with its jobs on that application's scheduler.

Run it beside a rocmon.toml whose store is the application's database: flask --app flask_host run
"""

from apscheduler.schedulers.background import BackgroundScheduler
from flask import Flask
from werkzeug.middleware.dispatcher import DispatcherMiddleware

import rocmon

app = Flask(__name__)
scheduler = BackgroundScheduler()


@app.get("/")
def home() -> str:
    return '<a href="/monitoring/">How the models are doing</a>'


config = rocmon.load_config("rocmon.toml")
app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {"/monitoring": rocmon.create_app(config)})
rocmon.add_jobs(scheduler, config)
scheduler.start()
