"""Issuing outlooks month after month, and how the issued ones have done."""
