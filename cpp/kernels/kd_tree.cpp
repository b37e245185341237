// Placeholder unit.
