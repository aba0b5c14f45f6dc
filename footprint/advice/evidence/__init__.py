"""What several rules need to know about a program, beyond what `advice.subject` has."""
