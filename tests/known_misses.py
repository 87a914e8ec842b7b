"""Right values that the shipped weights miss. Their tests keep their bounds, and may fail.

Each is a lead for the next pretraining. Remove an entry once its test passes.
"""

KNOWN_MISSES = {
    "test_a_level_shift_is_followed[1-True-3]": "an error of 0.33 after 3 rows, for 0.25",
    "test_a_level_shift_is_followed[1-False-3]": "an error of 0.32 after 3 rows, for 0.25",
    "test_fast_growth_keeps_its_season_its_pace_and_honest_intervals": "off by 9%, for 6%",
    "test_any_period_is_used[52.18]": "an error of 0.77 on a square wave, for 0.6",
    "test_an_effect_that_turns_is_followed_without_training": "the two signs cancel",
    "test_the_mean_of_a_slow_item_is_its_rate_of_sales[120-0.03-batches]": "39% high",
    "test_the_mean_of_a_slow_item_is_its_rate_of_sales[120-0.03-amounts]": "87% high",
    "test_the_mean_of_a_slow_item_is_its_rate_of_sales[400-0.02-amounts]": "43% high",
    "test_a_bad_reading_is_no_sale[-999]": "the mean falls by a third",
    "test_a_launch_and_a_delisting_are_followed": "a launch gets 7.7, for 18",
    "test_the_median_of_intermittent_sales_is_zero": "1.4 after a sale of 21.5, for under 1",
    "test_a_bad_reading_barely_moves_the_forecast": "a last zero widens the interval to zero",
    "test_a_later_value_bends_the_way_there_and_a_far_one_is_followed": "29 of 50, for 30",
    "test_neighbours_help_without_local_training": "they gain 2.8%, for 3%",
    "test_a_leader_counts_beside_a_strong_covariate": "it gains 28%, for 30%",
    "test_periods_leaders_and_outliers": "the graphs' share is 0.48, for 0.5",
}
