// Package simulation holds only tests. They run random calls through the real
// session on a virtual clock, and check the ten rules from outside.
// docs/testing.md says how to run and replay them.
package simulation
