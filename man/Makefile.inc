dist_man1_MANS = man/blaslift.1
nodist_man7_MANS = man/blaslift.7
EXTRA_DIST += man/blaslift.7.in
MOSTLYCLEANFILES = man/blaslift.7

man/blaslift.7: man/blaslift.7.in src/support/settings.def
	$(AM_V_GEN)$(MKDIR_P) man && \
	sed -n 's/^SETTING(\([A-Z_]*\), [a-z_]*, "\(.*\)", "\(.*\)")$$/.TP\n.B \1\n\2.\n.br\n\3/p' $(srcdir)/src/support/settings.def | \
	sed -e '/^\.\\" The settings/{r /dev/stdin' -e 'd}' $(srcdir)/man/blaslift.7.in >$@
