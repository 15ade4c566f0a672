"""Results in; terminal text, JUnit, Markdown and HTML out."""
