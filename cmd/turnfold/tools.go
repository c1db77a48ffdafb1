package main

type toolsCommands struct{}
