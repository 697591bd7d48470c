# Builds both ROMs. Needs cc65 and sdcc; the ROMs are committed, so nothing else does.
PYTHON ?= ../../../.venv/bin/python
BUILD ?= build
NES_ROM ?= ../../demo-nes/demo.nes
GBC_ROM ?= ../../demo-gbc/demo.gbc

ASSETS := assets.py artwork.py lettering.py blocks.toml sprites.toml rooms.toml ../memory.py
CC65 := cl65 -t none -Oirs --static-locals -I . -I $(BUILD)
SDCC := sdcc -msm83 --opt-code-speed -I. -I$(BUILD)

.PHONY: roms replays labels

roms: $(NES_ROM) $(GBC_ROM)

replays: roms
	$(PYTHON) routes.py

labels: roms
	$(PYTHON) labels.py

$(BUILD)/assets.h: $(ASSETS)
	$(PYTHON) assets.py $(BUILD)

$(NES_ROM): $(BUILD)/assets.h game.h game.c nes.c nes_start.s nes.cfg
	$(CC65) -c -o $(BUILD)/game.o game.c
	$(CC65) -c -o $(BUILD)/nes.o nes.c
	$(CC65) -c -o $(BUILD)/assets.o $(BUILD)/assets_nes.c
	ca65 --bin-include-dir $(BUILD) -o $(BUILD)/start.o nes_start.s
	ld65 -C nes.cfg -o $@ $(addprefix $(BUILD)/,start.o game.o nes.o assets.o) none.lib

# -yN leaves Nintendo's logo out of the header: PyBoy's boot ROM does not ask for it.
$(GBC_ROM): $(BUILD)/assets.h game.h game.c gbc.c gbc_start.s
	$(SDCC) -c -o $(BUILD)/game.rel game.c
	$(SDCC) -c -o $(BUILD)/gbc.rel gbc.c
	$(SDCC) -c -o $(BUILD)/assets.rel $(BUILD)/assets_gbc.c
	sdasgb -o $(BUILD)/start.rel gbc_start.s
	$(SDCC) --no-std-crt0 --code-loc 0x200 --data-loc 0xCC00 -o $(BUILD)/demo.ihx \
		$(addprefix $(BUILD)/,start.rel game.rel gbc.rel assets.rel)
	makebin -Z -yN -yC -yn EMBERKEEP $(BUILD)/demo.ihx $@
