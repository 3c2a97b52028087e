"""Stand-in designers and partners, who write ordinary logs."""
