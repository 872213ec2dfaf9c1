"""The overall rating from the aspect ratings, by each of Jiao and Fang's regressions."""
