package plumb

import (
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/settings"
)

// Settings ignore results, exclude paths and lower probe levels. The zero value changes nothing.
type Settings struct{ parsed settings.Settings }

// ReadSettings reads a settings file. The library never looks for one by itself.
func ReadSettings(file string) (Settings, error) {
	parsed, err := settings.Read(file, kinds.All().KindSpeltAs)
	return Settings{parsed}, err
}
