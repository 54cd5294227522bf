"""The Streamlit parts that pages share. docs/reference/dashboard.md shows how a page is built from them."""
