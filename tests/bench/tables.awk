# SPDX-License-Identifier: LGPL-2.1-or-later
# Prints two Markdown tables for each group: rates, and processor time.

function rule(columns,    line) {
	for (line = "|---|---|"; columns > 0; columns--)
		line = line "--:|"
	print line
}

function mode_cells(group,    m, line) {
	for (m = 1; m <= n_modes[group]; m++)
		line = line " " modes[group, m] " |"
	return line
}

function ratio_cell(row, ours, other) {
	if (!rates[row, ours] || !rates[row, other])
		return " |"
	return " " number(median(rates, row, ours) / median(rates, row, other)) " |"
}

function print_rates(group,    ours, others, n, line, r, m, row, mode) {
	ours = modes[group, n_modes[group]] == "direct" ? "direct" : "b4ns"
	if (!((group, ours) in has_mode))
		ours = modes[group, n_modes[group]]
	for (m = 1; m <= n_modes[group]; m++)
		if (modes[group, m] ~ /^(host|floor|pasta|peer)$/ || "b4ns-" modes[group, m] == ours)
			others[++n] = modes[group, m]
	line = "| row | unit |" mode_cells(group)
	for (m = 1; m <= n; m++)
		line = line " " ours " / " others[m] " |"
	print line
	rule(n_modes[group] + n)
	for (r = 1; r <= n_rows[group]; r++) {
		row = rows[group, r]
		line = "| `" row "`: " text[row] " | " unit[row] " |"
		for (m = 1; m <= n_modes[group]; m++) {
			mode = modes[group, m]
			if (rates[row, mode])
				line = line sprintf(" %s ±%.0f%%", number(median(rates, row, mode)), spread(row, mode))
			line = line " |"
		}
		for (m = 1; m <= n; m++)
			line = line ratio_cell(row, ours, others[m])
		print line
	}
}

function print_costs(group,    line, r, m, row, scale) {
	print "| CPU | unit |" mode_cells(group)
	rule(n_modes[group])
	for (r = 1; r <= n_rows[group]; r++) {
		row = rows[group, r]
		scale = unit[row] == "Gbit/s" || unit[row] == "ms" ? 1e3 : 1e6
		line = "| `" row "` | " (unit[row] == "Gbit/s" ? "ms/GB" : scale == 1e3 ? "ms each" : "µs each") " |"
		for (m = 1; m <= n_modes[group]; m++) {
			if (costs[row, modes[group, m]])
				line = line " " number(median(costs, row, modes[group, m]) * scale)
			line = line " |"
		}
		print line
	}
}

END {
	for (g = 1; g <= n_groups; g++) {
		print "\n### " groups[g] "\n"
		print_rates(groups[g])
		print ""
		print_costs(groups[g])
	}
}
