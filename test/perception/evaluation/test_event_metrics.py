from hoi_perception.evaluation.event_metrics import score_events
from hoi_perception.evaluation.metrics import summarize_metrics
from hoi_perception.evaluation.predictions import TimedEvent
from support.labels import make_timeline_labels

FRAMES = make_timeline_labels(["free"] * 5 + ["contact"] * 5 + ["free"] * 21)  # transitions at 0.9 s and 1.9 s
TIMES_S = {index: 0.2 * index for index in range(31)}


def score_event_times(*times_s):
    """The events alternate between start and end."""
    events = [TimedEvent("end" if index % 2 else "start", "right", time_s) for index, time_s in enumerate(times_s)]
    return score_events(FRAMES, TIMES_S, events)


def test_score_events_known_events_give_delays_and_false_starts():
    assert summarize_metrics([score_event_times(1.2, 2.0, 4.0, 4.5)]) == {
        "changes_answered": 1,
        "start_delay_s": 0.3,
        "start_delay_median_s": 0.3,
        "end_delay_s": 0.1,
        "end_delay_median_s": 0.1,
        "false_starts_per_min": 10,
    }


def test_summarize_metrics_median_delay_ignores_outlier():
    metrics = summarize_metrics(score_event_times(start_s, 2.0) for start_s in (1.0, 1.1, 1.8))
    assert (metrics["start_delay_s"], metrics["start_delay_median_s"]) == (0.4, 0.2)
