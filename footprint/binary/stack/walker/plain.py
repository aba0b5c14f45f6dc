"""The quick walk, for a function that moves the stack pointer only by constants and calls only by name.

It looks at the landmarks of a listing and at nothing else. It gives up at anything unusual, so whatever it does
return is what `paths` would find too.
"""

from bisect import bisect_left

from footprint.binary.stack.effects import (
    BRANCH,
    CALL,
    INDIRECT_JUMP,
    JUMP,
    NEXT,
    RETURN_FLOW,
    TRAP_FLOW,
    InstructionStep,
)
from footprint.binary.stack.function import CallSite, FunctionCode, Transfer
from footprint.binary.stack.listing import Listing
from footprint.binary.stack.program import Program
from footprint.binary.stack.state import TARGET, RegisterState
from footprint.binary.stack.switch_tables import switch_cases


def walk_plain_function(program: Program, start: int) -> FunctionCode | None:
    """Return the frame and the calls of the function at an address, or None if that takes its registers."""
    listing = program.listing_at(start)
    if listing is None or listing.piece.start != start or program.processor.may_redirect_return(listing):
        return None
    pushed = program.processor.return_address_size
    code = FunctionCode(start, has_registers=False)
    depths = _follow_paths(program, listing, code)
    if depths is None:
        return None
    for index, depth in zip(listing.landmarks, depths, strict=True):
        is_unreached = depth is None and listing.instructions[index][1]
        if is_unreached and not program.processor.is_padding(listing, index):
            return None
    code.frame += pushed
    code.below_frame = program.processor.bytes_below_stack_pointer(listing, code)
    return code


def _follow_paths(program: Program, listing: Listing, code: FunctionCode) -> list[int | None] | None:
    """Fill in `code`, and return the depth before each landmark that is reached. Return None to give up."""
    # This loop runs for every landmark of the program, hence the local names.
    instructions, landmarks, steps = listing.instructions, listing.landmarks, listing.landmark_steps
    function_starts = program.function_starts
    pushed = program.processor.return_address_size
    depths: list[int | None] = [None] * len(landmarks)
    pending = [(0, 0)]  # the number of a landmark, and the depth there
    while pending:
        number, depth = pending.pop()
        while depths[number] is None:
            depths[number] = depth
            step = steps[number]
            _, change, flow, target, condition, window, _ = step
            address = instructions[landmarks[number]][0]
            number += 1
            if change is None or (condition and change and flow is NEXT):
                return None
            if condition and flow is not NEXT:
                pending.append((number, depth))
            if change:
                depth -= change
                if depth > code.frame:
                    code.frame = depth
                elif depth < 0:
                    return None

            if flow is NEXT:
                continue
            if flow is BRANCH or flow is JUMP:
                assert target is not None
                if target in function_starts and target != code.address:
                    site = CallSite(address, Transfer.JUMP, depth, False, {target})
                    code.calls[address, Transfer.JUMP] = site
                elif target in listing.index_of:
                    pending.append((bisect_left(landmarks, listing.index_of[target]), depth))
                else:
                    return None
                if flow is JUMP:
                    break
            elif flow is CALL:
                if target is not None:
                    site = CallSite(address, Transfer.CALL, depth + pushed, False, {target})
                    code.calls[address, Transfer.CALL] = site
                    if not program.may_return(target):
                        break
            elif flow is TRAP_FLOW or (flow is RETURN_FLOW and (window or not depth)):
                break
            elif flow is INDIRECT_JUMP and (cases := _cases_without_registers(program, listing, step)):
                pending += [(bisect_left(landmarks, listing.index_of[case]), depth) for case in cases]
                if target is not None:
                    code.calls[address, Transfer.CALL] = CallSite(
                        address, Transfer.CALL, depth, False, {target}
                    )
                break
            else:
                return None
        else:
            if depths[number] != depth:
                return None
    return depths


def _cases_without_registers(program: Program, listing: Listing, step: InstructionStep) -> set[int]:
    """Return the cases of a jump that itself tells where its table is, as Thumb's TBB does."""
    state = RegisterState(program, set())
    for effect in step.effects:
        effect(state)
    cases = switch_cases(program, listing, state.registers.get(TARGET))
    return cases if listing.index_of.keys() >= cases else set()
