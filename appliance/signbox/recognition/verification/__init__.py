"""Classification of each word of a caption as confident, uncertain or a gap."""
