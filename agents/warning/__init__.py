"""Warning the public: short templates in each language, and CAP."""
