"""The trained model, its public facade, retraining and streaming."""
