"""Right values that the shipped weights miss. Their tests keep their bounds, and may fail.

Each is a lead for the next pretraining. Remove an entry once its test passes.
"""

KNOWN_MISSES = {
    "test_a_level_shift_is_followed[1-True-3]": "an error of 0.254 after 3 rows, for 0.25",
    "test_a_level_shift_is_followed[1-False-3]": "an error of 0.28 after 3 rows, for 0.25",
    "test_a_leaders_level_shift_is_not_news_for_ever": "1.42 times the error, for 1.4",
    "test_fast_growth_keeps_its_season_its_pace_and_honest_intervals": "off by 12%, for 6%",
    "test_any_period_is_used[52.18]": "an error of 0.75 on a square wave, for 0.6",
    "test_an_effect_that_turns_is_followed_without_training": "the two signs cancel",
    "test_an_unknown_future_value_widens_the_interval_by_its_effect": "a width of 9.02, for 9",
    "test_the_mean_of_a_slow_item_is_its_rate_of_sales[120-0.03-batches]": "45% high",
    "test_the_mean_of_a_slow_item_is_its_rate_of_sales[120-0.03-amounts]": "84% high",
    "test_a_bad_reading_is_no_sale[-999]": "the mean falls by a third",
    "test_a_launch_and_a_delisting_are_followed": "a launch gets 6.9, for 18",
    "test_the_median_of_intermittent_sales_is_zero": "2.7 after a sale of 21.5, for under 1",
    "test_a_bad_reading_barely_moves_the_forecast": "a last zero widens the interval to zero",
    "test_intervals_follow_a_change_in_noise[0.2]": "they cover 0.90 after it falls, for 0.88",
    "test_intervals_follow_the_time_of_day": "they cover 0.70 of the noisy hours, for 0.72",
    "test_intervals_grow_on_a_random_walk_and_not_on_noise": "18% wider on noise, for 15%",
    "test_the_graph_follows_a_change_that_comes_with_calm": "a correlation of -0.35, for -0.4",
    "test_neighbours_help_without_local_training": "they gain 2.6%, for 3%",
    "test_a_leader_counts_beside_a_strong_covariate": "it gains 26%, for 30%",
    "test_periods_leaders_and_outliers": "the graphs' share is 0.41, for 0.5",
    "test_known_parts_are_found[season-14]": "off by 53% of the season, for 50%",
}
