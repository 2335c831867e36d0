"""Work that starts by itself: once, or by cron."""
