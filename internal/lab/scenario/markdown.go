package scenario

import "fmt"

const introduction = `# Scenarios

<!-- Generated from internal/lab/scenario by make generate. -->

The end-to-end tests install these %d set-ups in [the lab](lab.md), in both routing modes: %d in which plumb must report a
fault or a risk, and %d in which it must raise no alarm. A row with several kinds is one scenario for each, named
` + "`ROW-KIND`" + `.

**Real requests** is confirmed through the API server before plumb runs. "Cannot be asked" means that the API server has no
request that would show it, as with an Ingress's certificate. **plumb says** is the referrer's worst result; these
expectations are model-labelled. ` + "`{app}`" + ` stands for the scenario's name.
`

// Markdown returns docs/scenarios.md.
func Markdown() []byte {
	all, faults := All(), 0
	for _, s := range all {
		if s.want.alarms() || s.byEndpoint != nil && s.byEndpoint.want.alarms() {
			faults++
		}
	}
	page := fmt.Appendf(nil, introduction, len(all), faults, len(all)-faults)
	for _, section := range table {
		page = fmt.Appendf(page, "\n## %s\n\n| name | kinds | set-up | real requests | plumb says |\n|---|---|---|---|---|\n", section.title)
		for _, r := range section.rows {
			var kinds []string
			for _, kind := range r.kinds {
				kinds = append(kinds, shortNames[kind])
			}
			truth, want := r.truth.String(), r.want.String()
			if r.since > 0 {
				truth += fmt.Sprintf(", from 1.%d", r.since)
			}
			if r.byEndpoint != nil {
				const both = "by cluster IP: %s<br>by endpoint: %s"
				truth, want = fmt.Sprintf(both, truth, r.byEndpoint.truth), fmt.Sprintf(both, want, r.byEndpoint.want)
			}
			page = fmt.Appendf(page, "| `%s` | %s | %s | %s | %s |\n", r.name, join(kinds, ", "), r.about, truth, want)
		}
	}
	return page
}
