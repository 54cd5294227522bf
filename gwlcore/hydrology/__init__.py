"""The physics below the models: snow, soil, evaporation, drawdown and kriging."""
