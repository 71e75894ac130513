package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *Container) volumeDir(name string) string { return filepath.Join(c.dir, "volumes", name) }

// SyncVolumes brings the files of the mounted Secrets up to date. A kubelet does
// that some time after a Secret changes; the lab does it only here, and at the start.
func (c *Container) SyncVolumes(ctx context.Context) error {
	for _, volume := range c.pod.Spec.Volumes {
		dir := c.volumeDir(volume.Name)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if volume.Secret == nil {
			continue
		}
		secret, err := c.lab.Client.CoreV1().Secrets(c.pod.Namespace).Get(ctx, volume.Secret.SecretName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := swapFiles(dir, secret.Data); err != nil {
			return err
		}
	}
	return nil
}

// swapFiles changes all files at once, by moving one link, which is what programs that watch a volume expect.
func swapFiles(dir string, files map[string][]byte) error {
	const current = "..data"
	version, err := os.MkdirTemp(dir, "..version")
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(version, name), content, 0o600); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(current, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	old, _ := os.Readlink(filepath.Join(dir, current)) // empty the first time
	if err := os.Symlink(version, version+".link"); err != nil {
		return err
	}
	if err := os.Rename(version+".link", filepath.Join(dir, current)); err != nil {
		return err
	}
	return os.RemoveAll(old)
}
