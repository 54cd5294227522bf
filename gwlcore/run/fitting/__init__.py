"""One model's way into a run: its cost, its fit and backtest, its scores, and the blend."""
