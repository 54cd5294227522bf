"""Issued outlooks against what came, on the Well and Skill pages."""
