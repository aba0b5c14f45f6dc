"""Exists only so that released cron scripts keep working; see `ci_cron`. Add nothing here."""
