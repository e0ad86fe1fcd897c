"""A web application with a slow function, a slow peer and a deadlock."""

import os
import threading
import urllib.request

from flask import Flask

app = Flask(__name__)
stock, orders = threading.RLock(), threading.RLock()
prices, taxes = threading.Lock(), threading.Lock()
barriers = {"reentrant": threading.Barrier(2), "plain": threading.Barrier(2)}


def price_basket():
    total = 0
    while True:
        total = (total + 1) % 7


@app.route("/slow")
def slow():
    return price_basket()


@app.route("/inventory")
def inventory():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(os.environ["INVENTORY"]).read()  # waits for the peer


@app.route("/lock/<kind>/<int:first>")
def lock_both(kind, first):
    locks = (stock, orders) if kind == "reentrant" else (prices, taxes)
    with locks[first]:
        barriers[kind].wait()
        with locks[1 - first]:  # waits for the lock
            return "never"
