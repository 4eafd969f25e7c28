def to_text(r):
    return ""
