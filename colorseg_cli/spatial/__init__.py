"""What looks at where pixels lie: smoothing, patch sizes and distances."""
