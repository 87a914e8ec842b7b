"""Train once, save, and then load, update and forecast every day."""

import pandas as pd

from sktime_glide import GLIDEForecaster
from sktime_glide.datasets import make_switching

y = make_switching(n_timepoints=307, n_series=3, n_graphs=1, random_state=0)
y.index = pd.date_range("2024-01-01", periods=len(y))
GLIDEForecaster(fh=3, random_state=0).fit(y[:300]).save_safetensors("glide.safetensors")

for day in y.index[300:]:
    forecaster = GLIDEForecaster.load_safetensors("glide.safetensors")
    forecaster.update(y.loc[[day]], update_params=day.day_of_week == 6)  # learn on Sundays
    forecaster.save_safetensors("glide.safetensors")
    print(f"{day:%a %d %b}: tomorrow", forecaster.predict().iloc[0].round(2).tolist())

print(forecaster.predict_interval(coverage=0.8).round(2))
