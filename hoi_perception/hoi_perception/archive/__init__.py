"""Tables, clips, a review page and exports, derived from the stored results of many recordings."""
