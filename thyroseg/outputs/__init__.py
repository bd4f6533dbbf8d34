"""Writes a results folder: names, journal, tables, pictures and other tools' formats. No torch."""
