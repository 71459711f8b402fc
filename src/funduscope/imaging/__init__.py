"""Reading photos, finding the field of view, and the preprocessing that training and grading share."""
