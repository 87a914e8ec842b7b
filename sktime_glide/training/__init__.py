"""From (time, series) arrays to a fitted model and its forecasts. No pandas, no sktime."""
