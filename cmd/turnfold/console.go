package main

type consoleCommands struct{}
