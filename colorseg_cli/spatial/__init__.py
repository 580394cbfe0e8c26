"""Stages that look at where pixels lie: smoothing, patch sizes, and regions."""
