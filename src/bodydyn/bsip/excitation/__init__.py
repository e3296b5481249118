"""Designing motions that show a body's inertial parameters well."""
