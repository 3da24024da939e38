"""A pile as it stands, quickly and without torch: what was last learned, and all said since."""
