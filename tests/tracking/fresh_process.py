"""Loads a registered model where only its own requirements can be imported, and scores the rows on standard input."""

import json
import sys

NOT_REQUIRED = ["pyspark", "py4j", "delta", "torch", "petastorm", "gensim", "sklearn", "matplotlib", "jinja2", "typer"]

if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(NOT_REQUIRED))
    contacts = []
    sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and contacts.append(event))
    import mlflow.pyfunc
    import pandas as pd

    model = mlflow.pyfunc.load_model(sys.argv[1])
    scores = model.predict(pd.DataFrame(json.load(sys.stdin)))
    print(
        json.dumps({"scores": scores.to_dict("list"), "contacts": contacts, "code": sys.modules["gigsignal"].__file__})
    )
