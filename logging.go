package throng

import (
	"fmt"
	"log/slog"
	"os"
)

// logConfig is the [log] section. It does not affect a logger set with [Logger].
type logConfig struct {
	Level  string `toml:"level" doc:"The least that is logged: debug, info, warn or error."`
	Format string `toml:"format" restart:"true" doc:"text or json. The log goes to standard error, one record a line."`

	level *slog.LevelVar
}

func defaultLogConfig() logConfig {
	return logConfig{Level: "info", Format: "text", level: new(slog.LevelVar)}
}

// Validate checks level and format.
func (c *logConfig) Validate() error {
	if new(slog.Level).UnmarshalText([]byte(c.Level)) != nil {
		return fmt.Errorf("level: want debug, info, warn or error, got %.40q", c.Level)
	}
	if c.Format != "text" && c.Format != "json" {
		return fmt.Errorf("format: want text or json, got %.40q", c.Format)
	}
	return nil
}

func (c *logConfig) apply() { _ = c.level.UnmarshalText([]byte(c.Level)) } // it is valid

func (c *logConfig) newLogger() *slog.Logger {
	c.apply()
	options := &slog.HandlerOptions{Level: c.level}
	if c.Format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
