package lab

import "context"

// InstallChart installs the chart in a directory as the release plumb. It needs helm on the PATH.
func (l *Lab) InstallChart(ctx context.Context, dir, namespace string, flags ...string) error {
	_, err := output(l.Laptop(ctx, "helm", append([]string{"install", "plumb", dir, "--namespace", namespace}, flags...)...))
	return err
}
