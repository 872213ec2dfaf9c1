"""A trained model: fitting, evaluating, predicting, explaining, recommending and storage."""
