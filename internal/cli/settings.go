package cli

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/internal/blocking"
)

// localSettings is the file that check picks up. No other command does, so that a stray file cannot pass a wait.
const localSettings = ".plumb.yaml"

// addSettingsFlag adds --config, and reads the file before the command runs. The default file, if there is one, need not exist.
func addSettingsFlag(cmd *cobra.Command, cluster *clusterFlags, into *plumb.Settings, defaultFile string) {
	file := cmd.Flags().String("config", defaultFile, "The settings file, which can ignore results, exclude paths and lower probe levels")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *file == "" {
			return nil
		}
		// It may be a pipe, and a wait must end at its timeout.
		limit := cluster.requestTimeout()
		if timeout, _ := cmd.Flags().GetDuration("timeout"); timeout > 0 && (limit == 0 || timeout < limit) {
			limit = timeout
		}
		*into, err = blocking.Call(cmd.Context(), "the settings in "+*file, limit, func() (plumb.Settings, error) {
			return plumb.ReadSettings(*file)
		})
		if errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed("config") {
			return nil
		}
		return err
	}
}
