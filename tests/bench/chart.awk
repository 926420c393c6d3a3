# SPDX-License-Identifier: LGPL-2.1-or-later
# Draws the core rows as SVG: each mode's median, as a share of the host's.

function label(x, y, style, words) {
	printf "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, style, words
}

function bar(x, y, width, mode) {
	printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", x, y, width, BAR - 2,
		color[mode]
}

function draw_row(row, x, y,    m, share) {
	label(x, y, " font-weight=\"bold\"", text[row])
	label(x + FULL + 90, y, " text-anchor=\"end\" fill=\"#57606a\" font-size=\"11\"",
	      "host: " number(median(rates, row, "host")) (unit[row] == "Gbit/s" ? " Gbit/s" : "/s"))
	printf "<path d=\"M%d %dv%d\" stroke=\"#8c959f\" stroke-dasharray=\"3\"/>\n", x + FULL, y + 5, n * BAR + 2
	for (m = 1; m <= n; m++) {
		if (!rates[row, shown[m]])
			continue
		share = median(rates, row, shown[m]) / median(rates, row, "host")
		bar(x, y + 7 + (m - 1) * BAR, FULL * (share > 1.2 ? 1.2 : share), shown[m])
		label(x + FULL * (share > 1.2 ? 1.2 : share) + 4, y + 4 + m * BAR, " font-size=\"10\"",
		      sprintf("%.2f", share))
	}
}

END {
	BAR = 12
	FULL = 290
	COLUMN = FULL + 130
	split("b4ns peer pasta slirp4netns", order, " ")
	split("libbypass4netns,bypass4netns (Go),pasta,slirp4netns", names, ",")
	split("#0072b2 #e69f00 #cc79a7 #999999", colors, " ")
	for (i = 1; i in order; i++) {
		color[order[i]] = colors[i]
		name[order[i]] = names[i]
		if (("core", order[i]) in has_mode)
			shown[++n] = order[i]
	}
	for (r = 1; r <= n_rows["core"]; r++)
		if (rates[rows["core", r], "host"])
			drawn[n_drawn++] = rows["core", r]
	if (!n_drawn || !n) {
		print "the chart needs a core row, with the mode host and another" >"/dev/stderr"
		exit 1
	}

	step = n * BAR + 34
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\"", 2 * COLUMN + 10,
		int((n_drawn + 1) / 2) * step + 70
	print " font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2328\">"
	print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
	label(20, 24, " font-size=\"15\" font-weight=\"bold\"", "Speed as a share of --network host; longer is better")
	for (m = 1; m <= n; m++) {
		bar(20 + (m - 1) * 150, 38, 14, shown[m])
		label(40 + (m - 1) * 150, 47, "", name[shown[m]])
	}
	for (r = 0; r < n_drawn; r++)
		draw_row(drawn[r], 20 + r % 2 * COLUMN, 78 + int(r / 2) * step)
	print "</svg>"
}
