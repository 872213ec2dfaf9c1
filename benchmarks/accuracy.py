"""The default model's error on a test file, for each kind of evidence that the files have.

python -m benchmarks.accuracy TRAIN TEST [--model NAME]
"""

import argparse

import aftertaste as at
from aftertaste.features.evidence import Evidence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--model", default="blend")
    arguments = parser.parse_args()
    model = at.train(arguments.train, arguments.model)
    test = at.read(arguments.test, like=model.schema).table.drop_nulls("rating")
    for label in reversed(model.evidence[:-1]):
        kind = Evidence.named(label)
        wanted = kind.columns(model.schema) + ["time"] * (Evidence.HISTORY in kind)
        answers = model.predict(test.select(name for name in wanted if name in test.columns))
        error = ((answers["prediction"] - test["rating"]) ** 2).mean()
        covered = test["rating"].is_between(answers["low"], answers["high"]).mean()
        print(f"{label:22} MSE {error:.4f}  the 90% interval covers {covered:.1%}")


if __name__ == "__main__":
    main()
