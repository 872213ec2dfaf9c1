"""Turn a file of reviews into a model that predicts ratings, explains them and recommends items."""
