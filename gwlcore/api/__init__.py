"""What `import gwlcore` gives: a study and a run that print, plot and answer questions."""
